"""The user's Python in an executor: ``%%python``, widgets, and calls from another process.

A session that uses none of them imports none of this.
"""
