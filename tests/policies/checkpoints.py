"""Tiny, randomly initialised LeRobot checkpoints for one Piper arm, written by LeRobot itself."""

import torch
from lerobot.configs import FeatureType, PolicyFeature
from lerobot.policies import get_policy_class, make_policy_config, make_pre_post_processors
from lerobot.processor import AbsoluteActionsProcessorStep, RelativeActionsProcessorStep

WIDTH = 7
HORIZON = 12
# Far from 0 and 1, so that a value which missed its processor stands out.
MEAN = torch.tensor([0.1, 0.2, -0.2, 0.1, 0.1, 0.1, 0.03])
STD = 0.01
CAMERA = "observation.images.cam_high"


def save(folder, kind, edit=None, camera=CAMERA, more=(), unseen=(), **settings):
    """`edit(pre, post)` may change the processors. The dataset lacked the `unseen` cameras."""
    torch.manual_seed(0)
    config = make_policy_config(
        kind,
        input_features={
            "observation.state": PolicyFeature(FeatureType.STATE, (WIDTH,)),
            **dict.fromkeys(
                [camera, *more, *unseen], PolicyFeature(FeatureType.VISUAL, (3, 32, 48))
            ),
        },
        output_features={"action": PolicyFeature(FeatureType.ACTION, (WIDTH,))},
        device="cpu",
        **settings,
    )
    spread = torch.full((WIDTH,), STD)
    vector = {"mean": MEAN, "std": spread, "min": MEAN - spread, "max": MEAN + spread}
    picture = {"mean": torch.full((3, 1, 1), 0.5), "std": torch.full((3, 1, 1), 0.2)}
    statistics = {"observation.state": vector, "action": vector}
    statistics |= dict.fromkeys([camera, *more], picture)
    processors = make_pre_post_processors(config, dataset_stats=statistics)
    if edit:
        edit(*processors)
    for part in (get_policy_class(kind)(config), *processors):
        part.save_pretrained(folder)
    return folder


def act(folder):
    return save(
        folder,
        "act",
        chunk_size=HORIZON,
        n_action_steps=1,
        dim_model=16,
        n_heads=2,
        dim_feedforward=16,
        n_encoder_layers=1,
        use_vae=False,
        pretrained_backbone_weights=None,
    )


def vqbet(folder):
    """It looks at three frames."""
    return save(
        folder,
        "vqbet",
        n_obs_steps=3,
        crop_shape=None,
        pretrained_backbone_weights=None,
        gpt_input_dim=16,
        gpt_output_dim=16,
        gpt_hidden_dim=16,
        gpt_n_layer=1,
        gpt_n_head=2,
    )


def smolvla(folder, **options):
    """A flow policy."""
    return save(
        folder / "policy",
        "smolvla",
        vlm_model_name=str(_vision_language_model(folder / "backbone")),
        chunk_size=HORIZON,
        n_action_steps=HORIZON,
        resize_imgs_with_padding=(32, 32),
        num_vlm_layers=2,
        expert_width_multiplier=0.5,
        **options,
    )


def relative_and_renamed(pre, post):
    """As after fine-tuning a base model on actions relative to the state."""
    pre.steps[0].rename_map = {CAMERA: "observation.images.camera1"}
    relative = RelativeActionsProcessorStep(enabled=True)
    pre.steps.insert(-1, relative)
    post.steps.append(AbsoluteActionsProcessorStep(enabled=True, relative_step=relative))


def _vision_language_model(folder):
    import tokenizers
    import transformers

    tokens = {
        "image_token": "<image>",
        "fake_image_token": "<fake_token_around_image>",
        "global_image_token": "<global-img>",
        "end_of_utterance_token": "<end_of_utterance>",
    }
    words = {word: i for i, word in enumerate(["<pad>", "<unk>", *tokens.values()])}
    tokenizer = transformers.PreTrainedTokenizerFast(
        tokenizer_object=tokenizers.Tokenizer(tokenizers.models.WordLevel(words, "<unk>")),
        pad_token="<pad>",
        extra_special_tokens=tokens,
    )
    transformers.SmolVLMProcessor(
        transformers.SmolVLMImageProcessor(), tokenizer, transformers.SmolVLMVideoProcessor()
    ).save_pretrained(folder)
    layers = {"hidden_size": 32, "intermediate_size": 32, "num_attention_heads": 2}
    transformers.SmolVLMConfig(
        vision_config={**layers, "num_hidden_layers": 1, "image_size": 32, "patch_size": 8},
        text_config={**layers, "num_hidden_layers": 2, "vocab_size": 8, "pad_token_id": 0},
        pad_token_id=0,
    ).save_pretrained(folder)
    return folder
