id: rfosr_recording_source
label: Recording Source
category: '[RFOSR]/Sources'
flags: [python]

parameters:
- id: path
  label: File
  dtype: file_open
- id: sample_rate
  label: Sample Rate
  dtype: real
  default: '0'
- id: format
  label: Raw Format
  dtype: enum
  default: "''"
  options: ["''", "'cu8'", "'ci8'", "'ci16'", "'cf32'"]
  option_labels: [By extension, cu8, ci8, ci16, cf32]

outputs:
- domain: stream
  dtype: complex

asserts:
- ${ len(path) > 0 }
- ${ sample_rate >= 0 }

templates:
  imports: import rfosr_gr
  make: |-
    rfosr_gr.recording_source(
        path=${path},
        sample_rate=${sample_rate},
        format=${format},
    )

documentation: |-
  Plays a recording once, as fast as it is taken: SigMF, raw IQ, two-channel WAV or a File Meta
  Sink's file.

  out: complex samples, with rx_time, rx_rate and rx_freq tags at the start and at each gap.

  Sample Rate: needed for a raw file. 0 takes the recording's own.

file_format: 1
