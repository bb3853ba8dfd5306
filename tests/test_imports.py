"""The import linter orders the packages. This orders the files within them."""

from graphlib import TopologicalSorter

import grimp


def test_no_files_import_each_other_in_a_circle():
    graph = grimp.build_graph("touchlog", "touchlog_adapters", cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    order = list(TopologicalSorter(imports).static_order())  # its error names the circle
    assert order.index("touchlog.store.connection") < order.index("touchlog.store.opening")
