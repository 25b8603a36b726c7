eyetracker.gazekit.EyeTracker:
    name: tracker
    enable: True
    manufacturer_name: gazekit
    model_name: webcam
    device_number: 0
    save_events: True
    stream_events: True
    auto_report_events: False
    event_buffer_length: 4096
    monitor_event_types: [MonocularEyeSampleEvent]
    device_timer:
        interval: 0.005
    gazekit:
        study: study
        participant: ""
        device: ""
        camera: "0"
        record: False
