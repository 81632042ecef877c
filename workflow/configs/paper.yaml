# Every table and figure of the DisCover paper. docs/guides/paper.md says what this costs.
datasets:
  shs100k: {kind: shs100k}
  covers80: {kind: covers80}
  # mine: {kind: folder, path: ~/covers}
train: shs100k
test: [shs100k, covers80]
# collection: mine  # stands in for the private Karaoke30K in Tables 3 and 4
seeds: [0, 1, 2]
features: {cqt: librosa, f0: reference, timbre: reference}
studies:
  - discover-table1
  - discover-table2
  - discover-table3
  - discover-table4
  - discover-table5
  - discover-table6
  - discover-table7
  - discover-figure5
