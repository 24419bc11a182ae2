"""Downloading the published data sets, and finding their images and boxes."""
