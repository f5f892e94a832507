"""A simulated task of your own. From this folder:

eva-campaign -m campaign=topple.yaml strategy=sync,rtc
"""

import numpy as np
from pydantic import Field

from eva.sim.scenario import HandPlan, Outlook, Physics, Scenario, Stage
from eva.sim.scenes import Scene
from eva.sim.shapes import BOX, PROP, add_shape


class DominoScene(Scene):
    height: float = Field(0.08, ge=0.07, le=0.12)


class Topple(Scenario):
    """Push a domino over."""

    milestones = ("touch", "topple")
    columns = ("domino_x", "domino_y")
    keys = DominoScene

    def __init__(self, stage: Stage, scene: DominoScene) -> None:
        place = stage.rng.uniform(-0.04, 0.04), 0.03, scene.height / 2
        domino = stage.spec.worldbody.add_body(name="domino", pos=place)
        domino.add_freejoint()
        add_shape(domino, BOX, (0.02, 0.006, scene.height / 2), (0.9, 0.2, 0.2), mass=0.02, **PROP)

    def met(self, physics: Physics) -> tuple[bool, bool]:
        touched = bool(physics.touching("domino") & physics.fingers[0])
        fallen = physics.data.body("domino").xpos[2] < 0.01
        return touched or fallen, fallen  # a brief touch can come and go between two looks

    def state(self, physics: Physics) -> list[float]:
        return list(physics.data.body("domino").xpos[:2])

    @classmethod
    def plans(cls, outlook: Outlook) -> list[HandPlan]:
        """A straight line through its top, at 10 cm a second, with the gripper shut."""
        (x, _), hand = outlook.state, np.array(outlook.hands[0])
        rows = np.zeros((outlook.ticks, 1, 4))
        for row in rows:
            hand += np.clip((x, 0.1, 0.06) - hand, -0.1 * outlook.dt, 0.1 * outlook.dt)
            row[0, :3] = hand
        return [HandPlan(rows)]
