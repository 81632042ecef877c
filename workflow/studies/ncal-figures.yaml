# Published figures are U and F. The poster draws EfficientNet's, and prints none.
title: "NCAL figures: pitch by group, the gap by encoder, and fairness against utility"
kind: pictures
rows:
  - name: "{encoder}"
    encoder: facebook/wav2vec2-large-lv60
    train: [m4singer]
    test:
      m4singer: {COnPOff: [53.66, -7.34]}
  - name: "{encoder}"
    encoder: facebook/hubert-large-ll60k
    train: [m4singer]
    test:
      m4singer: {COnPOff: [55.11, -6.66]}
  - name: "{encoder}"
    encoder: microsoft/wavlm-large
    train: [m4singer]
    test:
      m4singer: {COnPOff: [57.06, -6.66]}
  - name: "{encoder}"
    encoder: facebook/data2vec-audio-large
    train: [m4singer]
    test:
      m4singer: {COnPOff: [53.98, -7.05]}
  - name: "{encoder}"
    encoder: efficientnet
    train: [m4singer]
    test:
      m4singer: {}
  - name: "{encoder} NCAL 2"
    method: ncal2
    lambda: [0.2, 0.5, 1, 2]
    eta3: [0.1, 0.01, 0.001, 0.0001]
    train: [m4singer]
    test:
      m4singer: {COnPOff: [52.48, -3.61]}
  - name: "{encoder}"
    train: [mir-st500]
    test:
      mir-st500: {COnPOff: [52.39, -1.64]}
      n20emv2: {COnPOff: [55.20, -9.41]}
      ismir2014: {COnPOff: [52.58, -15.94]}
