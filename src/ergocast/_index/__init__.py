"""The private persistent structures: table, history, alphabet and trie.

The bit packing of table rows is known only to this package.
"""
