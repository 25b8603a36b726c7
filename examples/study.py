"""Builds a study's dataset, trains a model and prints its error. Usage: python study.py STUDY"""

import sys

import gazekit

study = gazekit.Study(sys.argv[1])
gazekit.build_dataset(study)

samples = gazekit.dataframe(study)
print(samples.groupby(["participant", "device"]).size())

run = gazekit.train(study, participants=[samples["participant"].iloc[0]])
print(gazekit.evaluate(run).groupby("device")["error_deg"].mean())
