title: Statistics
kind: statistics
published: {covers80: [80, 160, 2.0]}
