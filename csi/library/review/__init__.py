"""The review page: a command's answer, to check by ear, in one file that needs no server and no network.

A command gathers its `findings` in a `page`, which writes the file. Each kind of question has one of the `views`, and
all are made of `cards`. A card shows a pair with its `figures` and `clips`, and `rows` says what is saved of it.
`web/` holds the templates and what runs in the browser.
"""
