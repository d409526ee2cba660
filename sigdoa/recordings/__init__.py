"""From users' files to directions. Samples pass through the modules in this order:

formats -> selection -> faults -> baseband -> observation -> finding
"""
