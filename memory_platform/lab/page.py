def page_of(r): return ""
