id: rfosr_burst_recorder
label: Burst Recorder
category: '[RFOSR]/Sinks'
flags: [python]

parameters:
- id: path
  label: File
  dtype: file_save
- id: per_identity
  label: Cap per Identity
  dtype: int
  default: '0'
- id: label
  label: Default Label
  dtype: string
- id: frequency
  label: Frequency (Hz)
  dtype: real
  default: '0'
  hide: part
- id: overwrite
  label: Overwrite
  dtype: bool
  default: 'False'
  options: ['False', 'True']
  option_labels: ['No', 'Yes']

inputs:
- domain: message
  id: pdus

asserts:
- ${ per_identity >= 0 }
- ${ frequency >= 0 }

templates:
  imports: import rfosr_gr
  make: |-
    rfosr_gr.burst_recorder(
        path=${path},
        per_identity=${per_identity},
        label=${label},
        frequency=${frequency},
        overwrite=${overwrite},
    )

documentation: |-
  Writes labelled bursts as SigMF, ready for `rfosr train` and readable after a kill.

  pdus: PDUs of complex samples, with sample_rate.

  File: the name of the SigMF pair. Empty names it by the time.
  Cap per Identity: keep only the first so many bursts of each. 0 keeps all.
  Default Label: the identity of bursts that claim none.
  Frequency (Hz): for the metadata of bursts with no center_frequency key. 0 leaves it out.
  Overwrite: without it, files that exist are an error.

file_format: 1
