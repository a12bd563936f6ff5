"""What the grammar does not say: which values make each family's commands do something.

Every module in this folder is loaded, and may define any of these. A source is a value, a list of sources,
or a function of the `Draw` that returns a source. Words are Latin-1 text.

VALUES    {"command.argument", "group.argument", "argument" or "<type>": source}, with the names of
          COMMAND DOCS; the first of those forms that is present is used
COMMANDS  {"command": function(draw) -> arguments}, in place of the grammar
SURROUND  {"command": function(draw, words) -> commands}, to make an unrepeatable command repeatable
FILL      {"group": function(draw, key) -> commands}, to give a key its first value
SETTINGS  {"CONFIG name": values, the default last}, varied in the cases that are not compact
"""

import importlib
import pkgutil

VALUES, COMMANDS, SURROUND, FILL, SETTINGS = {}, {}, {}, {}, {}

for found in pkgutil.iter_modules(__path__):
    module = importlib.import_module(f"{__name__}.{found.name}")
    for table in ("VALUES", "COMMANDS", "SURROUND", "FILL", "SETTINGS"):
        globals()[table].update(getattr(module, table, {}))
