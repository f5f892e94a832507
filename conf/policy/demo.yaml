# A scripted expert inside a flow sampler. It sees the simulator's true state, so its results show
# the mechanism and rank no real policy.
defaults: [_base, _self_]
_target_: eva.policies.demo.DemoPolicy
rate_hz: 30
latency_ms: 150
routes: both     # round pick_place's post; far or near takes one only, which is easier to learn from
horizon: 50      # rows in a chunk
spread: 0.03     # of its samples; 0.03 is about 3 mm at the fingers
mask: exp        # RTC's weights on the prefix: exp, linear, ones or zeros
max_guidance: 5  # RTC's beta
