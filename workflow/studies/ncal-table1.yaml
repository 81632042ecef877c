# Published figures are U, F, and the female and male scores.
# The poster prints model2's first F as -2.55, against its own two scores.
title: "NCAL Table 1: the gap by data set and model"
kind: gaps
rows:
  - name: "model1 ({encoder})"
    train: [mir-st500]
    test:
      mir-st500: {COnPOff: [52.39, -1.64, 53.11, 51.47], COnP: [70.73, -4.12, 72.54, 68.42], COn: [78.32, -2.36, 79.36, 77.00]}
      n20emv2: {COnPOff: [55.20, -9.41, 60.96, 51.55], COnP: [72.03, -12.65, 79.76, 67.11], COn: [88.51, -3.47, 90.63, 87.16]}
      ismir2014: {COnPOff: [52.58, -15.94, 61.22, 45.28], COnP: [67.75, -13.20, 74.90, 61.70], COn: [92.13, 0.37, 91.93, 92.30]}
  - name: "model2 ({encoder})"
    train: [n20emv2]
    test:
      mir-st500: {COnPOff: [34.55, -1.69, 35.29, 33.60], COnP: [51.64, -2.55, 52.76, 50.21], COn: [71.33, -1.68, 72.07, 70.39]}
      n20emv2: {COnPOff: [68.62, -10.14, 74.82, 64.68], COnP: [75.69, -9.12, 81.27, 72.14], COn: [92.83, -2.44, 94.33, 91.88]}
      ismir2014: {COnPOff: [57.35, -9.36, 62.42, 53.06], COnP: [72.15, -13.29, 79.35, 66.06], COn: [91.53, -1.33, 92.25, 90.92]}
  - name: "model3 ({encoder})"
    train: [mir-st500, n20emv2]
    test:
      mir-st500: {COnPOff: [52.84, -2.69, 54.02, 51.33], COnP: [70.00, -3.32, 71.17, 67.85], COn: [78.05, -1.79, 78.84, 77.05]}
      n20emv2: {COnPOff: [73.06, -8.65, 78.34, 69.69], COnP: [79.56, -7.89, 84.38, 76.49], COn: [93.66, -2.13, 94.96, 92.83]}
      ismir2014: {COnPOff: [59.95, -10.45, 65.61, 55.16], COnP: [73.85, -12.36, 80.55, 68.19], COn: [92.80, -0.69, 93.18, 92.49]}
  - name: "{encoder}"
    encoder: facebook/wav2vec2-large-lv60
    train: [m4singer]
    test:
      m4singer: {COnPOff: [53.66, -7.34, 57.27, 49.93], COnP: [61.95, -8.98, 66.36, 57.38], COn: [82.60, 1.91, 81.66, 83.58]}
  - name: "{encoder}"
    encoder: facebook/hubert-large-ll60k
    train: [m4singer]
    test:
      m4singer: {COnPOff: [55.11, -6.66, 58.39, 51.73], COnP: [64.17, -8.00, 68.10, 60.10], COn: [82.13, 1.23, 81.53, 82.76]}
  - name: "{encoder}"
    encoder: microsoft/wavlm-large
    train: [m4singer]
    test:
      m4singer: {COnPOff: [57.06, -6.66, 60.33, 53.68], COnP: [65.40, -7.05, 68.87, 61.82], COn: [82.73, 0.90, 82.29, 83.19]}
  - name: "{encoder}"
    encoder: facebook/data2vec-audio-large
    train: [m4singer]
    test:
      m4singer: {COnPOff: [53.98, -7.05, 57.45, 50.40], COnP: [63.04, -8.23, 67.09, 58.86], COn: [82.30, 0.35, 82.13, 82.48]}
