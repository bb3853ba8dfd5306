"""Act on a work tree. This is the only code that changes a user's files, index or refs.

`choices` says what one file must become, `plans` gathers that for a session's work, and `writing` carries a
plan out through `swap` and `index`.
"""
