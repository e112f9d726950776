from .episodes import EpisodeJob as EpisodeJob, plan_run as plan_run, run as run
