# Published figures are U and F. The paper does not say which lambda and eta3 won, so validation chooses among its values.
title: "NCAL Table 2: ERM against NCAL"
kind: mitigation
rows:
  - name: "{encoder} ERM"
    train: [m4singer]
    test:
      m4singer: {COnPOff: [53.66, -7.34], COnP: [61.95, -8.98]}
  - name: "{encoder} NCAL 2"
    method: ncal2
    lambda: [0.2, 0.5, 1, 2]
    eta3: [0.1, 0.01, 0.001, 0.0001]
    train: [m4singer]
    test:
      m4singer: {COnPOff: [52.48, -3.61], COnP: [60.67, -4.21]}
  - name: "{encoder} ERM"
    train: [mir-st500]
    test:
      n20emv2: {COnPOff: [55.20, -9.41], COnP: [72.03, -12.65]}
      ismir2014: {COnPOff: [52.58, -15.94], COnP: [67.75, -13.20]}
  - name: "{encoder} NCAL 2"
    method: ncal2
    lambda: [0.2, 0.5, 1, 2]
    eta3: [0.1, 0.01, 0.001, 0.0001]
    train: [mir-st500]
    test:
      n20emv2: {COnPOff: [53.29, -4.14], COnP: [72.71, -10.82]}
      ismir2014: {COnPOff: [48.18, -8.29], COnP: [65.40, -9.08]}
  - name: "{encoder} ERM"
    train: [mir-st500, n20emv2]
    test:
      n20emv2: {COnPOff: [73.06, -8.65], COnP: [79.56, -7.89]}
      ismir2014: {COnPOff: [59.95, -10.45], COnP: [73.85, -12.36]}
  - name: "{encoder} NCAL 2"
    method: ncal2
    lambda: [0.2, 0.5, 1, 2]
    eta3: [0.1, 0.01, 0.001, 0.0001]
    train: [mir-st500, n20emv2]
    test:
      n20emv2: {COnPOff: [72.43, -5.78], COnP: [78.47, -6.82]}
      ismir2014: {COnPOff: [59.57, -7.49], COnP: [73.33, -7.75]}
