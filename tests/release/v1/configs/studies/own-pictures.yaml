title: Pictures
kind: pictures
