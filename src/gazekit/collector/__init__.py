"""Recording a participant: front ends, input listeners and the recorder."""
