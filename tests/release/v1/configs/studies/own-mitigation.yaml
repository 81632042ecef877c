title: Every key of a singing study
kind: mitigation
rows:
  - name: "{encoder} NCAL 2"
    encoder: efficientnet
    method: ncal2
    lambda: [3]
    eta3: [0.1]
    tolerance: 5
    pitch_shift: 2
    training: {epochs: 4}
    train: [demo]
    test: {demo: {COnPOff: [50.0, 1.0, 49.5, 50.5]}}
