# The public names. `__init__.py` reads this file, and imports each name on first use.

from .errors import InputError as InputError, LimitError as LimitError
from .formats.frames import create_frame as create_frame
from .pipeline import (
    Case as Case,
    Dataset as Dataset,
    InputSchema as InputSchema,
    ReadOptions as ReadOptions,
    SourceLocation as SourceLocation,
    read as read,
    read_dataset as read_dataset,
)
from .storage.model_file import (
    ModelFile as ModelFile,
    load_model as load_model,
    save_model as save_model,
)
from .storage.states import load as load, save as save
from .streaming import (
    ServerLimits as ServerLimits,
    Stream as Stream,
    connect as connect,
    follow as follow,
    relay as relay,
    serve as serve,
    stream as stream,
    stream_by_key as stream_by_key,
)
from .streaming.alerts import stream_anomalies as stream_anomalies
from .workflows.alerts import Alert as Alert
from .workflows.anomalies import (
    AnomalyReport as AnomalyReport,
    detect_anomalies as detect_anomalies,
)
from .workflows.batch import learn_batch as learn_batch, score_batch as score_batch
from .workflows.cases import forecast_cases as forecast_cases
from .workflows.evaluation import evaluate_cases as evaluate_cases
from .workflows.forecasting import forecast_next as forecast_next
from .workflows.forecasts import Forecast as Forecast
from .workflows.inputs import (
    Inputs as Inputs,
    merge_options as merge_options,
    resolve_inputs as resolve_inputs,
)
from .workflows.inspection import inspect_model as inspect_model
from .workflows.learning import learn_model as learn_model
from .workflows.numeric import (
    ReadingForecast as ReadingForecast,
    forecast_readings as forecast_readings,
)
from .workflows.sampling import sample_futures as sample_futures
from .workflows.scoring import score_inputs as score_inputs
