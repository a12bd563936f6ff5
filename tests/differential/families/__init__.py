"""What the grammar does not say: which values make each family's commands do something.

Every module in this folder is loaded, and may define any of these. A source is a value, a list of sources,
or a function of the `Draw` that returns a source. Words are Latin-1 text.

VALUES    {"command.argument", "group.argument", "argument" or "<type>": source}, with the names of
          COMMAND DOCS; the first of those forms that is present is used
COMMANDS  {"command": function(draw) -> arguments}, in place of the grammar
SURROUND  {"command": function(draw, words) -> commands}, to make an unrepeatable command repeatable
FILL      {"group": function(draw, key) -> commands}, to give a key its first value
SETTINGS  {"CONFIG name": values, the default last}, varied in the cases that are not compact

A module's commands are in the group that their names start with, such as "json" or "bf", or in "vectorset".
They are sent if the real server has them and their group is in FILL. Such a family also adds to these:

KEY_PREFIXES          {"group": what the names of its keys start with}
READERS               {"what TYPE gives": commands, without the key, that read all of a value}
RULES                 as in `unrepeatable`, made with the help of `replies`
NEVER_SENT, REFUSED   as in `limits`
"""

import importlib
import pkgutil

from .common import KEY_PREFIXES as KEY_PREFIXES

VALUES, COMMANDS, SURROUND, FILL, SETTINGS = {}, {}, {}, {}, {}
READERS, RULES, NEVER_SENT, REFUSED = {}, {}, {}, {}
TABLES = "VALUES COMMANDS SURROUND FILL SETTINGS KEY_PREFIXES READERS RULES NEVER_SENT REFUSED"

for found in pkgutil.iter_modules(__path__):
    module = importlib.import_module(f"{__name__}.{found.name}")
    for table in TABLES.split():
        globals()[table].update(getattr(module, table, {}))
