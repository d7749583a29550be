id: rfosr_adsb_surveillance
label: ADS-B Surveillance
category: '[RFOSR]'
flags: [python]

parameters:
- id: sample_rate
  label: Sample Rate
  dtype: real
  default: samp_rate
- id: model
  label: Model
  dtype: file_open
- id: gallery
  label: Gallery
  dtype: file_save
- id: alarms_per_day
  label: False Alarms a Day
  dtype: real
  default: '1.0'
- id: live
  label: When Overloaded
  dtype: bool
  default: 'False'
  options: ['False', 'True']
  option_labels: [Wait (file), Shed (radio)]
- id: receiver
  label: Receiver Settings
  dtype: raw
  default: None
  hide: part

inputs:
- domain: stream
  dtype: complex

outputs:
- domain: message
  id: pdus
  optional: true
- domain: message
  id: alarms
  optional: true

asserts:
- ${ 2e6 <= sample_rate <= 64e6 }
- ${ alarms_per_day > 0 }
- ${ receiver is None or isinstance(receiver, dict) }

templates:
  imports: import rfosr_gr
  make: |-
    rfosr_gr.adsb_surveillance(
        sample_rate=${sample_rate},
        model=${model},
        gallery=${gallery},
        alarms_per_day=${alarms_per_day},
        live=${live},
        receiver=${receiver},
    )
  callbacks:
  - set_model(${model})
  - set_alarms_per_day(${alarms_per_day})

documentation: |-
  The slicer, the classifier and both detectors, set up to catch ADS-B spoofing.

  in: complex samples centred on 1090 MHz, at 2 to 64 MS/s and a fixed gain.
  pdus: one PDU a Mode S frame, with its samples, address and verdict.
  alarms: a PDU for each alarm, all-clear or notice. Its payload is the event as a line of JSON.

  Model: a file from `rfosr train`. Empty is the shipped ADS-B model.
  Gallery: a file that keeps enrolled fingerprints between runs. Empty keeps none.
  False Alarms a Day: the budget for the whole site. It can change while running.
  When Overloaded: a file can wait for later blocks. A radio cannot, so bursts are shed and
      counted.
  Receiver Settings: a dictionary, such as {'gain': 50}, to keep with the gallery.

file_format: 1
