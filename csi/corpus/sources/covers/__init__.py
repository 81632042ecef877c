"""The kinds of data set whose tracks are versions of works."""
