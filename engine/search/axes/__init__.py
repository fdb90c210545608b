"""Cluster structures among columns, and the order of axes that shows them."""
