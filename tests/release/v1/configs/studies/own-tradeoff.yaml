title: A trade-off
kind: tradeoff
