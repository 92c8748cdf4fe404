"""Is a new ROC AUC really better, with several scans of each patient? And where is it weak?"""

import numpy as np

from streamavg import Grouped, ScoreAccumulator, compare

# Made-up scans: 1,200 patients at 12 sites. The new model is better, except at site 7.
rng = np.random.default_rng(0)
patient = rng.integers(1200, size=6000)
site, sick = patient % 12, (rng.random(1200) < 0.3)[patient]
looks = rng.normal(size=1200)[patient]  # all the scans of one patient look alike
old_scores = 1.5 * sick + looks + rng.normal(size=6000)
new_scores = np.where(site == 7, 0.3, 2.2) * sick + looks + rng.normal(size=6000)

old, new = ScoreAccumulator(units=True), Grouped(ScoreAccumulator(units=True))
old.update_many(sick, old_scores, unit=patient)
new.update_many(site, sick, new_scores, unit=patient)

print(f"ROC AUC of the new model: {new.total().interval('roc_auc_binary'):.3f}")
print(compare(old, new.total(), "roc_auc_binary"))
for bad in new.worst("roc_auc_binary"):
    print(f"Site {bad['group']} is worse than the rest: {bad['value']:.3f} for {bad['rest']:.3f}")
