"""Preferential looking: on which of two discs do the eyes dwell? Usage: python pygame_experiment.py STUDY CAMERA"""

import sys
from collections import Counter

import pygame

import gazekit

TRIAL_NS = 3_000_000_000

run = gazekit.load_run(gazekit.Study(sys.argv[1]))
with gazekit.Tracker(run, camera=sys.argv[2]) as tracker:
    pygame.display.init()
    screen = pygame.display.set_mode(tracker.screen_px, pygame.FULLSCREEN | pygame.SCALED)
    width, height = screen.get_size()
    frames, start_ns = Counter(), None
    for gaze in tracker:
        start_ns = gaze.time_ns if start_ns is None else start_ns
        if gaze.time_ns - start_ns > TRIAL_NS or pygame.event.get(pygame.QUIT):
            break
        side = gaze.point_px and ("left" if gaze.x_px < width / 2 else "right")
        frames[side] += 1
        screen.fill("white")
        for name, x_px in (("left", width / 4), ("right", 3 * width / 4)):
            pygame.draw.circle(screen, "orange" if name == side else "grey", (x_px, height / 2), height / 6)
        pygame.display.flip()
pygame.quit()
print(f"Frames: {frames['left']} left, {frames['right']} right, {frames[None]} without gaze")
