id: rfosr_burst_slicer
label: Burst Slicer
category: '[RFOSR]'
flags: [python]

parameters:
- id: sample_rate
  label: Sample Rate
  dtype: real
  default: samp_rate
- id: mode
  label: Mode
  dtype: enum
  default: "'mode_s'"
  options: ["'mode_s'", "'energy'", "'preamble'", "'wifi'"]
  option_labels: [Mode S (ADS-B), Energy, Preamble, '802.11']
- id: template
  label: Template
  dtype: complex_vector
  default: '[]'
  hide: ${ 'none' if mode == "'preamble'" else 'all' }
- id: options
  label: Mode Options
  dtype: raw
  default: '{}'
  hide: ${ 'all' if mode == "'mode_s'" else 'part' }
- id: live
  label: When Overloaded
  dtype: bool
  default: 'False'
  options: ['False', 'True']
  option_labels: [Wait (file), Shed (radio)]
- id: tagged_stream
  label: Tagged Stream Out
  dtype: bool
  default: 'False'
  options: ['False', 'True']
  option_labels: ['No', 'Yes']
- id: length_tag
  label: Length Tag
  dtype: string
  default: packet_len
  hide: ${ 'part' if tagged_stream else 'all' }

inputs:
- domain: stream
  dtype: complex

outputs:
- label: bursts
  domain: stream
  dtype: complex
  hide: ${ not tagged_stream }
- domain: message
  id: pdus
  optional: true

asserts:
- ${ sample_rate > 0 }
- ${ mode != "'mode_s'" or 2e6 <= sample_rate <= 64e6 }
- ${ mode != "'preamble'" or len(template) > 0 }
- ${ isinstance(options, dict) }

templates:
  imports: import rfosr_gr
  make: |-
    rfosr_gr.burst_slicer(
        sample_rate=${sample_rate},
        mode=${mode},
        tagged_stream=${tagged_stream},
        live=${live},
        length_tag=${length_tag},
    % if mode == "'preamble'":
        template=${template},
    % endif
    % if mode != "'mode_s'":
        **${options},
    % endif
    )

documentation: |-
  Finds bursts in complex samples. It needs no threshold.

  in: complex samples. rx_time, rx_rate and rx_freq tags set the clock, and no burst spans a gap
      or a retune.
  pdus: one PDU a burst, with its samples, time and level. Mode S adds the frame and the address
      that it claims.
  bursts: the same as a tagged stream, with the keys as tags.

  Mode: Mode S demodulates and checks frames, at 2 to 64 MS/s. Energy finds anything above the
      noise. Preamble correlates with the template. 802.11 does so with the OFDM preamble.
  Template: the preamble's samples, at the sample rate.
  Mode Options: a dictionary of the mode's settings, which docs/blocks.md lists.
  When Overloaded: a file can wait for later blocks. A radio cannot, so bursts are shed and
      counted.

file_format: 1
