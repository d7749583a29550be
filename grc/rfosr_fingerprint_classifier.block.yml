id: rfosr_fingerprint_classifier
label: Fingerprint Classifier
category: '[RFOSR]'
flags: [python]

parameters:
- id: model
  label: Model
  dtype: file_open
- id: tagged_stream
  label: Tagged Stream In
  dtype: bool
  default: 'False'
  options: ['False', 'True']
  option_labels: ['No', 'Yes']
- id: length_tag
  label: Length Tag
  dtype: string
  default: packet_len
  hide: ${ 'part' if tagged_stream else 'all' }
- id: sample_rate
  label: Default Sample Rate
  dtype: real
  default: '0'
  hide: ${ 'none' if sample_rate else 'part' }
- id: max_queue
  label: Queue Limit
  dtype: int
  default: '50000'
  hide: part

inputs:
- label: bursts
  domain: stream
  dtype: complex
  hide: ${ not tagged_stream }
- domain: message
  id: pdus
  optional: true

outputs:
- domain: message
  id: pdus
  optional: true

asserts:
- ${ sample_rate >= 0 }
- ${ max_queue >= 0 }

templates:
  imports: import rfosr_gr
  make: |-
    rfosr_gr.fingerprint_classifier(
        model=${model},
        tagged_stream=${tagged_stream},
        length_tag=${length_tag},
        sample_rate=${sample_rate},
        max_queue=${max_queue},
    )
  callbacks:
  - set_model(${model})

documentation: |-
  Runs the model on each burst.

  pdus: PDUs of complex samples, from the slicer or your own demodulator. They come out with
      embedding and, if the model has classes, scores and label.
  bursts: a tagged stream, whose tags become the keys.

  Model: a file from `rfosr train`. Empty is the shipped ADS-B model. The running block takes a
      new model when this changes or the file is replaced.
  Default Sample Rate: for bursts with no sample_rate key. 0 is the model's own.
  Queue Limit: while more PDUs than this are waiting, they are shed and counted. 0 never sheds.
      The slicer never sends that many.

file_format: 1
