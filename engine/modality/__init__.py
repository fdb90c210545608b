"""Is there more than one group?"""
