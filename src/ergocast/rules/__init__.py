"""The rules: each is a choice of weights along one path of the trie."""
