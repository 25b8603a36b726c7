eyetracker.gazekit.EyeTracker:
    name: &text
        IOHUB_STRING: {min_length: 0, max_length: 4096}
    enable: IOHUB_BOOL
    manufacturer_name: gazekit
    model_name: webcam
    device_number: 0
    save_events: IOHUB_BOOL
    stream_events: IOHUB_BOOL
    auto_report_events: False
    event_buffer_length:
        IOHUB_INT: {min: 1, max: 65536}
    monitor_event_types:
        IOHUB_LIST: {valid_values: [MonocularEyeSampleEvent], min_length: 1, max_length: 1}
    device_timer:
        interval:
            IOHUB_FLOAT: {min: 0.001, max: 0.02}
    gazekit:
        study: *text
        participant: *text
        device: *text
        camera: *text
        record: IOHUB_BOOL
