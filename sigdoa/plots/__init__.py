"""Figures. They are drawn without pyplot, so no window or global state is involved."""
