title: Gaps
kind: gaps
