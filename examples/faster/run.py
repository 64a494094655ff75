"""The work that the referee times."""

import json
from pathlib import Path

import scene
from collisions import touching

Path("pairs.json").write_text(json.dumps(touching(scene.particles(), scene.REACH)))
