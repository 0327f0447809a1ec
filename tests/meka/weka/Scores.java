import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import weka.classifiers.AbstractClassifier;
import weka.classifiers.Classifier;
import weka.core.Instance;
import weka.core.Instances;
import weka.core.converters.ConverterUtils.DataSource;

/** Reads lines of TRAIN, TEST, CLASS and OPTIONS, between tabs. Prints each test row's class distribution. */
public class Scores {
    public static void main(String[] arguments) throws Exception {
        BufferedReader jobs = new BufferedReader(new InputStreamReader(System.in));
        for (String line; (line = jobs.readLine()) != null; ) {
            String[] words = line.split("\t");
            Classifier learner = AbstractClassifier.forName(words[2], Arrays.copyOfRange(words, 3, words.length));
            learner.buildClassifier(read(words[0]));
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
