id: rfosr_cusum_detector
label: CUSUM Detector
category: '[RFOSR]'
flags: [python]

parameters:
- id: alarms_per_day
  label: False Alarms a Day
  dtype: real
  default: '1.0'
- id: method
  label: Method
  dtype: enum
  default: "'graded'"
  options: ["'graded'", "'bernoulli'", "'ewma'", "'window'"]
  option_labels: [Graded CUSUM, Bernoulli CUSUM, EWMA, Sliding window]
- id: per_identity
  label: One Statistic For
  dtype: bool
  default: 'True'
  options: ['False', 'True']
  option_labels: [The whole stream, Each identity]
- id: threshold
  label: Fixed Threshold
  dtype: real
  default: '0'
  hide: ${ 'none' if threshold else 'part' }
- id: tpr
  label: True Positive Rate
  dtype: real
  default: '0.95'
  hide: ${ 'all' if method == "'graded'" else 'none' }
- id: fpr
  label: False Positive Rate
  dtype: real
  default: '0.2'
  hide: ${ 'all' if method == "'graded'" else 'none' }

inputs:
- domain: message
  id: pdus

outputs:
- domain: message
  id: pdus
  optional: true
- domain: message
  id: alarms
  optional: true

asserts:
- ${ alarms_per_day > 0 }
- ${ threshold >= 0 }
- ${ 0 < fpr < tpr < 1 }

templates:
  imports: import rfosr_gr
  make: |-
    rfosr_gr.cusum_detector(
        alarms_per_day=${alarms_per_day},
        method=${method},
        per_identity=${per_identity},
        threshold=${threshold},
        tpr=${tpr},
        fpr=${fpr},
    )
  callbacks:
  - set_alarms_per_day(${alarms_per_day})

documentation: |-
  Gathers the evidence of many bursts into alarms, each with its estimated onset.

  pdus: from the abnormality detector. They come out with statistic, alarm and any events that
      they raised.
  alarms: a PDU for each alarm, all-clear or notice. Its payload is the event as a line of JSON.

  False Alarms a Day: the budget for the whole site. It can change while running.
  Method: graded CUSUM weighs each burst by its distance. The others count abnormal verdicts.
  Fixed Threshold: a level to use in place of the budget's. 0 uses the budget.
  True and False Positive Rate: the share of verdicts that are abnormal under attack, and
  without.

file_format: 1
