"""The only code that knows older formats: opening migrates, and the rest of csi sees today's format alone.

There is one file for each kind of stored thing. A migration works on plain SQL, JSON and arrays. It keeps its own copy
of what it must know of the release that it reads, so later changes to csi do not change what it does.
"""
