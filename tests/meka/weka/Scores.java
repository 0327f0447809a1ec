import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import weka.classifiers.AbstractClassifier;
import weka.classifiers.Classifier;
import weka.classifiers.UpdateableClassifier;
import weka.core.Instance;
import weka.core.Instances;
import weka.core.converters.ConverterUtils.DataSource;

/** Reads lines of TRAIN, TEST, CLASS and OPTIONS, between tabs. Prints each test row's class distribution. */
public class Scores {
    public static void main(String[] arguments) throws Exception {
        BufferedReader jobs = new BufferedReader(new InputStreamReader(System.in));
        for (String line; (line = jobs.readLine()) != null; ) {
            String[] words = line.split("\t");
            boolean updated = words[words.length - 1].equals("UPDATED");
            String[] options = Arrays.copyOfRange(words, 3, words.length - (updated ? 1 : 0));
            Classifier learner = AbstractClassifier.forName(words[2], options);
            Instances training = read(words[0]);
            int first = updated ? Integer.parseInt(arguments[0]) : training.size();
            learner.buildClassifier(new Instances(training, 0, first));
            for (int row = first; row < training.size(); row++) {
                ((UpdateableClassifier) learner).updateClassifier(training.get(row));
            }
            List<String> rows = new ArrayList<>();
            for (Instance row : read(words[1])) {
                rows.add(Arrays.toString(learner.distributionForInstance(row)));
            }
            System.out.println(rows);
        }
    }

    private static Instances read(String path) throws Exception {
        Instances rows = DataSource.read(path);
        rows.setClassIndex(0);
        return rows;
    }
}
