"""The review page: pairs of recordings to check by ear, in one file that needs no server and no network.

`page` is the way in. `cards` says what it shows of a pair, from `timing`, `pictures` and `clips`, and
`rows` what it saves. In the browser, `choices.js` keeps what the reader changes and `review.js` does the rest.
"""
