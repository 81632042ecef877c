# The whole NCAL poster. It needs a GPU, `pip install ".[encoders]"`, and the four data sets; see docs/reference/singing.md.
# A set that you lack can be deleted here: its rows then say so.
singing:
  datasets:
    mir-st500:
      kind: mir-st500
      path: ~/data/MIR-ST500
      groups: ~/data/gender-labels/mirst500.json
      separate: spleeter separate -o {output} {input}  # for songs that have no Vocal.wav
    n20emv2: {kind: n20emv2, path: ~/data/N20EMv2, groups: ~/data/gender-labels/n20em.json}
    ismir2014: {kind: ismir2014, path: ~/data/ISMIR2014}
    m4singer: {kind: m4singer, path: ~/data/m4singer}
studies: [ncal-table1, ncal-table2, ncal-table3, ncal-figures]
