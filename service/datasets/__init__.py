"""Uploading, describing and paging through datasets."""
