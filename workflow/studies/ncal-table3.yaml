# Published figures are U and F, from the full paper (arXiv 2308.02898).
title: "NCAL Table 3: the trade-off over lambda and eta3"
kind: tradeoff
rows:
  - name: "{encoder} AL"
    method: al
    lambda: [3]
    eta3: [1.0]
    train: [m4singer]
    test:
      m4singer: {COnPOff: [42.56, 4.65], COnP: [49.60, 6.35]}
  - name: "{encoder} NCAL 2"
    method: ncal2
    lambda: [5]
    eta3: [0.1]
    train: [m4singer]
    test:
      m4singer: {COnPOff: [49.97, 0.39], COnP: [57.66, 1.57]}
  - name: "{encoder} NCAL 2"
    method: ncal2
    lambda: [3]
    eta3: [0.1]
    train: [m4singer]
    test:
      m4singer: {COnPOff: [49.87, 1.29], COnP: [58.53, 0.60]}
  - name: "{encoder} NCAL 2"
    method: ncal2
    lambda: [5]
    eta3: [0.0001]
    train: [mir-st500]
    test:
      n20emv2: {COnPOff: [45.78, 2.45], COnP: [69.54, -3.77]}
      ismir2014: {COnPOff: [42.24, 3.01], COnP: [62.44, 1.22]}
  - name: "{encoder} NCAL 2"
    method: ncal2
    lambda: [5]
    eta3: [0.001]
    train: [mir-st500, n20emv2]
    test:
      n20emv2: {COnPOff: [72.28, -7.78], COnP: [78.70, -8.23]}
      ismir2014: {COnPOff: [50.95, 2.49], COnP: [65.87, 0.64]}
