"""Landmarks from Google's face mesh and iris models."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from gazekit.face.landmarkers.detector import MESH_MARGIN, Detector
from gazekit.face.landmarkers.litert import Network, RedNetwork, Square
from gazekit.face.landmarks import Face
from gazekit.face.pipelines import Pipeline
from gazekit.geometry.arrays import Floats, Image

MESH_FILE, IRIS_FILE = "face_landmark.tflite", "iris_landmark.tflite"
RIGID = [33, 133, 362, 263, 168, 4, 2, 129, 358, 61, 291, 0]
"""The mesh's vertices at the points of `Pipeline.face_model_mm`."""
_CORNERS = (np.array([0, 0, 1, 1]), np.array([0, 8, 8, 0]))
EYE_MARGIN = 2.3
"""The iris model was trained on squares this much wider than the eye."""
SETTLED_SHIFT = 0.04
"""The mesh is most exact on a square that it gave itself. One that moves by more of its side is run again."""
MAX_PASSES = 3
MAX_EYE_DISAGREEMENT = 0.25
"""How far apart the two models may put an eye corner, in eye widths. The mesh is confident even when far off."""
MAX_ANCHOR_AGE, STILL_SHIFT, STILL_CHANGE = 5, 0.06, 12
"""While head and eyes keep still, this many frames get by with one eye each. Still means that no point of that eye has
moved by this share of its width, about 1.7 mm, and that the face has changed by less than this many grey levels."""


class _Mesh(NamedTuple):
    points_px: Floats
    """(468, 3), with depth on the scale of x and y."""
    square: Square
    confidence: float


@dataclass(eq=False)
class _Anchor:
    """The last frame in which the mesh and both eyes were measured."""

    mesh: _Mesh
    eyes_px: Floats
    glimpse: Image
    age: int = 0


class MeshLandmarker:
    """Looks where the face was, then around there, then everywhere."""

    def __init__(self, pipeline: Pipeline) -> None:
        self._kept = np.append(RIGID, pipeline.mesh_sides)
        self._detector, self._mesh_reach = Detector(), pipeline.mesh_reach
        self._mesh = RedNetwork(MESH_FILE) if pipeline.red_only else Network(MESH_FILE)
        self._iris = RedNetwork(IRIS_FILE, stretched=True) if pipeline.red_only else Network(IRIS_FILE)
        self._followed: Square | None = None
        self._anchor: _Anchor | None = None
        self._steady = False
        self.passed_over: list[Face] | None = None

    def find(self, frame_bgr: Image) -> Face | None:
        last, self.passed_over = self._followed, None
        if last and self._steady and (face := self._step(frame_bgr, last)):
            return face
        nearby = self._detector.around(frame_bgr, last) if last else None
        mesh = self._fit_mesh(frame_bgr, nearby) if nearby else None
        if mesh is None and (meshes := self._search(frame_bgr)):
            mesh, self.passed_over = (
                meshes[0],
                [self._face(other, self._eyes(frame_bgr, other)) for other in meshes[1:]],
            )
        if mesh is None:
            self._anchor = None
            return None
        self._steady = last is None or _shift(last, mesh.square) < self._mesh_reach
        return self._anchored(frame_bgr, mesh, self._eyes(frame_bgr, mesh))

    def find_all(self, frame_bgr: Image) -> list[Face]:
        return [self._face(mesh, self._eyes(frame_bgr, mesh)) for mesh in self._search(frame_bgr)]

    def find_near(self, frame_bgr: Image, face: Face) -> Face | None:
        nearby = self._detector.around(frame_bgr, _square_of(face))
        mesh = nearby and self._fit_mesh(frame_bgr, nearby)
        return self._face(mesh, self._eyes(frame_bgr, mesh)) if mesh else None

    def follow(self, face: Face | None) -> None:
        self._followed, self._anchor, self._steady = _square_of(face) if face else None, None, True

    def _step(self, frame_bgr: Image, last: Square) -> Face | None:
        """The face, if it is much where it was, with no more work than what has moved demands."""
        anchor, eyes = self._anchor, {}
        if anchor and _looks_the_same(frame_bgr, anchor):
            eye = anchor.age % 2
            eyes[eye] = self._eye(frame_bgr, anchor.mesh, eye)
            if face := self._carried_over(anchor, eyes[eye] - anchor.eyes_px[eye]):
                return face
        mesh = self._fit_mesh(frame_bgr, last, passes=1)
        if mesh and SETTLED_SHIFT <= _shift(last, mesh.square) < self._mesh_reach:
            last, mesh = mesh.square, self._fit_mesh(frame_bgr, mesh.square, passes=1)
        if mesh is None or _shift(last, mesh.square) >= SETTLED_SHIFT:
            return None
        if anchor and _eye_shift(anchor.mesh.points_px, mesh.points_px) > 2 * STILL_SHIFT:
            eyes = {}  # it was cut out too far from where it is
        eyes_px = np.array([eyes[eye] if eye in eyes else self._eye(frame_bgr, mesh, eye) for eye in range(2)])
        return self._anchored(frame_bgr, mesh, eyes_px) if _eyes_agree(eyes_px, mesh) else None

    def _anchored(self, frame_bgr: Image, mesh: _Mesh, eyes_px: Floats) -> Face:
        self._followed, self._anchor = mesh.square, _Anchor(mesh, eyes_px, _glimpse(frame_bgr, mesh.square))
        return self._face(mesh, eyes_px)

    def _face(self, mesh: _Mesh, eyes_px: Floats, shift_px: tuple[float, float] = (0, 0)) -> Face:
        """With the mesh moved by `shift_px`."""
        # An outline runs along the lower lid from the outer corner (0) to the inner (8), then along the upper lid.
        eyelids_px, irises_px = eyes_px[:, :16], eyes_px[:, 16:]
        right, left = (math.dist(lid[4], lid[12]) / math.dist(lid[0], lid[8]) for lid in eyelids_px.tolist())
        points_px = mesh.points_px[self._kept] + (*shift_px, 0)
        rigid_px, sides_px = points_px[: len(RIGID), :2], points_px[len(RIGID) :].reshape(2, -1, 3)
        rigid_px[:4] = eyes_px[_CORNERS]  # the iris model sees the corners larger, and better
        centre_px, size_px = np.add(mesh.square[:2], shift_px), mesh.square.side_px / MESH_MARGIN
        return Face(rigid_px, eyelids_px, irises_px, centre_px, size_px, (right, left), mesh.confidence, sides_px)

    def _carried_over(self, anchor: _Anchor, moves_px: Floats) -> Face | None:
        """The anchor's face, with both eyes moved as the (21, 2) points of one have, if that is little."""
        width_px = math.dist(anchor.eyes_px[0, 0], anchor.eyes_px[0, 8])
        if anchor.age >= MAX_ANCHOR_AGE or np.abs(moves_px).max() > STILL_SHIFT * width_px:
            return None
        anchor.age += 1
        x_px, y_px = ((moves_px[0] + moves_px[8]) / 2).tolist()
        return self._face(anchor.mesh, anchor.eyes_px + moves_px, (x_px, y_px))

    def _search(self, frame_bgr: Image) -> list[_Mesh]:
        meshes: list[_Mesh] = []
        for squares in self._detector.searches(frame_bgr):
            for square in squares:
                # A face that was a few pixels of the search has a rough box, which a closer look mends.
                closer = self._detector.around(frame_bgr, square) if _is_new(square, meshes) else None
                mesh = closer and self._fit_mesh(frame_bgr, closer)
                if mesh and _is_new(mesh.square, meshes):
                    meshes.append(mesh)
            if meshes:
                break
        return sorted(meshes, key=lambda mesh: -mesh.square.side_px)

    def _fit_mesh(self, frame_bgr: Image, square: Square, passes: int = MAX_PASSES) -> _Mesh | None:
        for _ in range(passes):
            points, logit = self._mesh(frame_bgr, square)
            if logit.item() < 0:
                return None
            points_px = self._mesh.in_frame_px(points.reshape(-1, 3), square)
            used, square = square, _square_around(points_px[:, :2])
            if _shift(used, square) < SETTLED_SHIFT:
                break
        return _Mesh(points_px, square, 1 / (1 + math.exp(-logit.item())))

    def _eyes(self, frame_bgr: Image, mesh: _Mesh) -> Floats:
        return np.array([self._eye(frame_bgr, mesh, eye) for eye in range(2)])

    def _eye(self, frame_bgr: Image, mesh: _Mesh, eye: int) -> Floats:
        """(21, 2): its outline, then its iris."""
        first, second = (mesh.points_px[corner, :2].tolist() for corner in RIGID[2 * eye : 2 * eye + 2])
        x_px, y_px = (first[0] + second[0]) / 2, (first[1] + second[1]) / 2
        # The model knows one eye, and sees the other in a mirror.
        square = Square(x_px, y_px, EYE_MARGIN * math.dist(first, second), _roll_rad(first, second), eye == 1)
        contour, iris = self._iris(frame_bgr, square)
        return self._iris.in_frame_px(np.concatenate([contour[0, :48], iris[0]]).reshape(-1, 3)[:, :2], square)


def _glimpse(frame_bgr: Image, square: Square) -> Image:
    """A few hundred pixels of the middle of the face."""
    return cv2.warpAffine(
        frame_bgr, square.frame_from_crop(32, 7.5)[:2, (0, 1, 3)], (16, 16), flags=cv2.WARP_INVERSE_MAP
    )


def _looks_the_same(frame_bgr: Image, anchor: _Anchor) -> bool:
    """The iris model finds eyes in anything, so it can't tell that the face has gone."""
    glimpse = _glimpse(frame_bgr, anchor.mesh.square)
    return cv2.norm(glimpse, anchor.glimpse, cv2.NORM_L1) < STILL_CHANGE * glimpse.size


def _eye_shift(before_px: Floats, after_px: Floats) -> float:
    """How far the eyes have moved between two meshes, in eye widths."""
    outer, inner = RIGID[:2]
    return math.dist(before_px[inner, :2], after_px[inner, :2]) / math.dist(after_px[outer, :2], after_px[inner, :2])


def _roll_rad(left_px: Floats | list[float], right_px: Floats | list[float]) -> float:
    return math.atan2(right_px[1] - left_px[1], right_px[0] - left_px[0])


def _square_of(face: Face) -> Square:
    x_px, y_px = face.centre_px.tolist()
    fine_rad, rough_rad = _roll_rad(*face.eye_centres_px), _roll_rad(*face.rough_corners_px.mean(axis=1))
    astray = abs(fine_rad - rough_rad) > 0.2  # as a covered eye's landmarks can be
    return Square(x_px, y_px, MESH_MARGIN * face.size_px, rough_rad if astray else fine_rad)


def _square_around(points_px: Floats) -> Square:
    roll_rad = _roll_rad(points_px[RIGID[0]], points_px[RIGID[3]])
    cos, sin = math.cos(roll_rad), math.sin(roll_rad)
    upright_from_frame = np.array([[cos, sin], [-sin, cos]])
    upright_px = upright_from_frame @ points_px.T
    low, high = upright_px.min(axis=1), upright_px.max(axis=1)
    x_px, y_px = (upright_from_frame.T @ (low + high) / 2).tolist()
    return Square(x_px, y_px, MESH_MARGIN * float((high - low).max()), roll_rad)


def _is_new(square: Square, meshes: list[_Mesh]) -> bool:
    return all(math.dist(square[:2], mesh.square[:2]) > mesh.square.side_px / 4 for mesh in meshes)


def _shift(before: Square, after: Square) -> float:
    """In place and size, as a share of the side."""
    return math.dist(before[:3], after[:3]) / after.side_px


def _eyes_agree(eyes_px: Floats, mesh: _Mesh) -> bool:
    apart_px = np.abs(eyes_px[_CORNERS] - mesh.points_px[RIGID[:4], :2]).max()
    return bool(apart_px < MAX_EYE_DISAGREEMENT * math.dist(eyes_px[0, 0], eyes_px[0, 8]))
