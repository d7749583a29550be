id: rfosr_abnormality_detector
label: Abnormality Detector
category: '[RFOSR]'
flags: [python]

parameters:
- id: model
  label: Model
  dtype: file_open
- id: against
  label: Compare With
  dtype: enum
  default: "'auto'"
  options: ["'auto'", "'classes'", "'gallery'"]
  option_labels: [Auto, The model's classes, The identity's gallery]
- id: gallery
  label: Gallery
  dtype: file_save
- id: receiver
  label: Receiver Settings
  dtype: raw
  default: None
  hide: part

inputs:
- domain: message
  id: pdus

outputs:
- domain: message
  id: pdus
  optional: true

asserts:
- ${ receiver is None or isinstance(receiver, dict) }
- ${ not gallery or gallery != model }

templates:
  imports: import rfosr_gr
  make: |-
    rfosr_gr.abnormality_detector(
        model=${model},
        against=${against},
        gallery=${gallery},
        receiver=${receiver},
    )
  callbacks:
  - set_model(${model})

documentation: |-
  Judges each burst by its distance from the fingerprint that it should have.

  pdus: from the classifier. They come out with distance, evidence and a verdict: learning,
      consistent, abnormal or unreliable.

  Model: the same as the classifier's. The detector follows when the classifier takes another.
  Compare With: the transmitters that the model was trained on, or the fingerprints enrolled for
      the identity that the burst claims. Auto takes the classes if the model has any.
  Gallery: a file that keeps enrolled fingerprints between runs. Empty keeps none.
  Receiver Settings: a dictionary, such as {'gain': 50}, to keep with the gallery.

file_format: 1
