import java.io.*;
import java.util.*;
import weka.classifiers.Classifier;
import weka.classifiers.trees.J48;
import weka.core.*;

/**
 * Fits Weka's classifiers for weka_oracle.py. Each line of input is a job: the path of a table,
 * how many of its first rows to fit, how often, a classifier's name and its options. The result
 * goes beside the table, as doubles: leaves, the best seconds, then every row's probabilities.
 */
public class Oracle {
    public static void main(String[] args) throws Exception {
        BufferedReader jobs = new BufferedReader(new InputStreamReader(System.in, "UTF-8"));
        for (String job; (job = jobs.readLine()) != null; ) {
            run(job.split("\t"));
        }
    }

    static void run(String[] job) throws Exception {
        Instances table = read(job[0]);
        Instances training = new Instances(table, 0, Integer.parseInt(job[1]));
        Classifier model = Classifier.forName(job[3], Arrays.copyOfRange(job, 4, job.length));
        double seconds = Double.POSITIVE_INFINITY;
        for (int i = 0; i < Integer.parseInt(job[2]); i++) {
            long start = System.nanoTime();
            model.buildClassifier(training);
            seconds = Math.min(seconds, (System.nanoTime() - start) / 1e9);
        }
        OutputStream file = new BufferedOutputStream(new FileOutputStream(job[0] + ".out"));
        try (DataOutputStream out = new DataOutputStream(file)) {
            out.writeDouble(model instanceof J48 ? ((J48) model).measureNumLeaves() : id3Leaves(model));
            out.writeDouble(seconds);
            for (int row = 0; row < table.numInstances(); row++) {
                for (double probability : model.distributionForInstance(table.instance(row))) {
                    out.writeDouble(probability);
                }
            }
        }
    }

    static long id3Leaves(Classifier model) {
        return model.toString().lines().filter(line -> line.contains(": ")).count();
    }

    /** Doubles: rows, columns, each column's levels (0: numeric), then rows that start with a weight. */
    static Instances read(String path) throws IOException {
        try (DataInputStream in = new DataInputStream(new BufferedInputStream(new FileInputStream(path)))) {
            int rows = (int) in.readDouble(), columns = (int) in.readDouble();
            FastVector attributes = new FastVector();
            for (int column = 0; column < columns; column++) {
                FastVector levels = new FastVector();
                for (int level = (int) in.readDouble(); level > 0; level--) {
                    levels.addElement("v" + levels.size());
                }
                String name = "x" + column;
                attributes.addElement(levels.size() > 0 ? new Attribute(name, levels) : new Attribute(name));
            }
            Instances table = new Instances("table", attributes, rows);
            table.setClassIndex(columns - 1);
            for (int row = 0; row < rows; row++) {
                double weight = in.readDouble();
                double[] values = new double[columns];
                for (int column = 0; column < columns; column++) {
                    values[column] = in.readDouble();
                }
                table.add(new Instance(weight, values));
            }
            return table;
        }
    }
}
