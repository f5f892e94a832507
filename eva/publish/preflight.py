"""What can be found wrong with a destination before the first trial."""

from eva.design.job import Options
from eva.publish.destinations import check_mlflow_uri


def check_destinations(options: Options) -> None:
    """Before the first trial, so that a wrong name or a missing login costs no robot time."""
    check_mlflow_uri(options.mlflow.uri)
    if options.hub.repo_id:
        from eva.publish.hub.upload import check_destination  # loads huggingface_hub

        check_destination(options.hub)
