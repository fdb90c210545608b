"""Values as people read them, in reports and terminals."""

_MOST_ITEMS = 30


def cell_text(value: object) -> str:
    match value:
        case None:
            return ""
        case bool():
            return str(value).lower()
        case float():
            return f"{value:.0f}" if 1e5 <= abs(value) < 1e15 else f"{value:.5g}"
        case dict():
            return "; ".join(f"{name}: {cell_text(item)}" for name, item in value.items())
        case list():
            texts = [
                f"({cell_text(item)})" if isinstance(item, list | dict) else cell_text(item)
                for item in value[:_MOST_ITEMS]
            ]
            more = [f"and {len(value) - _MOST_ITEMS:,} more"] * (len(value) > _MOST_ITEMS)
            return ", ".join(texts + more) or "none"
    return str(value)
