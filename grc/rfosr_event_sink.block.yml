id: rfosr_event_sink
label: Event Sink
category: '[RFOSR]/Sinks'
flags: [python]

parameters:
- id: path
  label: File
  dtype: file_save
  default: '"-"'
- id: overwrite
  label: Overwrite
  dtype: bool
  default: 'False'
  options: ['False', 'True']
  option_labels: ['No', 'Yes']
- id: log_bursts
  label: Log Every Burst
  dtype: bool
  default: 'True'
  options: ['False', 'True']
  option_labels: ['No', 'Yes']

inputs:
- domain: message
  id: pdus

asserts:
- ${ len(path) > 0 }

templates:
  imports: import rfosr_gr
  make: |-
    rfosr_gr.event_sink(
        path=${path},
        overwrite=${overwrite},
        log_bursts=${log_bursts},
    )

documentation: |-
  Writes JSON Lines, as `rfosr surveil --events` does: bursts, alarms and a closing summary.

  pdus: from any of these blocks. Alarms travel with the bursts that raised them, so they need
      no second connection.

  File: - is standard output.
  Overwrite: without it, a file that exists is an error.
  Log Every Burst: without it, only alarms and the summary are written.

file_format: 1
