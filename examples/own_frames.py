"""Predicts from frames that you read yourself. Usage: python own_frames.py STUDY VIDEO"""

import sys

import cv2

import gazekit

predictor = gazekit.Predictor(gazekit.load_run(gazekit.Study(sys.argv[1])))
capture = cv2.VideoCapture(sys.argv[2])
while (frame_bgr := capture.read()[1]) is not None:
    gaze = predictor.predict(frame_bgr, time_ns=round(capture.get(cv2.CAP_PROP_POS_MSEC) * 1e6))
    print(gaze.status, gaze.point_px)
